"""Finding and following a signer's hands, body and face in pictures."""
