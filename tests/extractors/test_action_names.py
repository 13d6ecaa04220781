from actsure.backbones.extractors.names import as_words, kinetics_names


def test_names():
    assert {as_words(label) for label in ("PushUps", "push_ups", " Push-ups ")} == {"push ups"}
    assert (len(set(kinetics_names())), kinetics_names()[0], kinetics_names()[-1]) == (
        400,
        "abseiling",
        "zumba",
    )
