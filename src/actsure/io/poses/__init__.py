"""Pose files, which may stand wherever a video does."""

from actsure.io.poses.files import holds_poses, read_poses
from actsure.io.poses.naming import is_poses
from actsure.io.poses.pairing import pose_file_of, pose_rate, recording_key, video_of

__all__ = ["holds_poses", "is_poses", "pose_file_of", "pose_rate", "read_poses", "recording_key", "video_of"]
