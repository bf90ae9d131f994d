"""What the whole-program tests share: real hackhouse processes, and ways to wait on them."""
