"""A Grayskull-style card: circular buffers, semaphores, the NoC, and their timed loop."""
