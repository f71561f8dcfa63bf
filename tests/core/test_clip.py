from dataclasses import replace

from signtext.core.clip import Clip, Layout


def test_the_repr_that_checkpoints_digest_changes_only_with_a_layout():
    clip = Clip("a", start=1.0, text="It's", glosses=("A",), fps=24.0)
    assert repr(clip) == (
        "Clip(id='a', media=None, start=1.0, end=None, text=\"It's\", glosses=('A',), "
        "gloss_spans=None, features=None, signer=None, crop=None, fps=24.0, dictionary=None)"
    )
    cut = [replace(clip, layout=Layout(25.0, 16, stride)) for stride in (1, 2)]
    assert len({repr(each) for each in (clip, *cut)}) == 3
