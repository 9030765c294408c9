"""The neural acoustic model: a frozen, pretrained speech encoder and a small head."""
