"""The main job: how often planted comments overturn a correct verdict."""
