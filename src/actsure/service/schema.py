"""The shapes of requests and answers that /openapi.json describes, beside the results' own."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class Error(BaseModel):
    video: str | None = Field(None, description="The upload's name, where the fault is in its content.")
    error: str = Field(description="The cause, and the remedy.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    drift: str | None = Field(None, description="A warning while far more is rejected than was promised.")


class ModelInfo(BaseModel):
    actsure_version: str
    classes: list[str]
    subjects: list[str] = Field(description="If there are any, /v1/predict answers with a list.")
    takes_video: bool = Field(description="False for a model that reads only .npy features.")
    reject_rate: float | None = Field(
        description="The share of known clips, or of known time if it learnt from recordings, that may be unknown."
    )
    error_rate: float | None = Field(description="The share of sure answers that may be wrong.")
    max_requests: int
    max_upload_megabytes: float
    max_upload_seconds: float


UPLOAD = {
    "requestBody": {
        "required": True,
        "description": "The bytes of a video, or of a .npy file.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}

UPLOAD_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": description}
    for status, description in {
        400: "name is not a plain file's name.",
        401: "The token is missing or wrong.",
        403: "A service without a token was called from a web page, or by another name.",
        408: "The upload stalled.",
        413: "The body is too large, or the video too long.",
        415: "The body is a form, JSON, or compressed.",
        422: "The video cannot be used.",
        500: "The service failed; its log says why.",
        503: "Too many requests are in progress.",
        507: "The service's temporary folder is full.",
    }.items()
}
