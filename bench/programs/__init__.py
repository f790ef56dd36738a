"""Programs that the compiler is not tuned on, each beside a straightforward version in C."""
