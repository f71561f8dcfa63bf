def test_features_are_found_by_id_and_read_whole(files, prepare):
    header = "id\tsigns_file\tsigns_offset\tsigns_length\ttranslation\tglosses\tsigner_id\textra\n"
    rows = '-a_0\t/home/them/-a_0.npy\t310\t40\tSay \\"hi\\".\t\t5\tx\n-a_1\t\t0\t0\t"No\t\t5\tx\n'
    source = files(
        {
            "i3d_features/cvpr23.fairseq.i3d.val.how2sign.tsv": header + rows,
            "i3d_features/val/-a_0.npy": "",
            "a_mediapipe/cvpr23.fairseq.mediapipe.val.how2sign.tsv": header + rows,
            "a_mediapipe/val/-a_1.npy": "",
        }
    )
    first, second = prepare("tarres", source).splits["dev"]
    assert (first.features, first.start, first.end) == (
        source / "i3d_features/val/-a_0.npy",
        None,
        None,
    )
    assert (first.text, first.glosses, first.signer) == ('Say "hi".', None, "5")
    assert (second.features, second.text) == (None, '"No')
