"""The seventeen programs that define the speed goal."""
