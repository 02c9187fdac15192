"""`hf:NAME` as a detector: a pretrained transformer, fine-tuned on the train part."""
