import resource

import numpy as np
import pytest
from safetensors.numpy import save_file

from signtext.core.errors import InputError
from signtext.corpora.composing.dictionary import Dictionary, Sign
from signtext.system.atomic import DiskFullError

HANDS = np.random.default_rng(0).random((20, 2, 21, 3)).astype(np.float16)


def test_a_full_disk_is_named_and_the_earlier_dictionary_kept(tmp_path):
    path = tmp_path / "dictionary.safetensors"
    Dictionary([Sign("CAT", HANDS)]).save(path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(DiskFullError, match=path.name):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            Dictionary([Sign("DOG", HANDS)]).save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Dictionary.load(path).glosses == ["CAT"]


@pytest.mark.parametrize("listed", [{}, {"glosses": "["}, {"glosses": '["CAT"]'}])
def test_a_dictionary_without_a_gloss_for_each_clip_is_refused(tmp_path, listed):
    arrays = {"hands": HANDS, "frames": np.array([10, 10])}
    save_file(arrays, tmp_path / "a", {"format_version": "1"} | listed)
    with pytest.raises(InputError, match="run compose again"):
        Dictionary.load(tmp_path / "a")
