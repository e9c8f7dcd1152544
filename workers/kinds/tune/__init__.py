"""Jobs that fit the weights of a decoder, a rescoring or a combination."""
