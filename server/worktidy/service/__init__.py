"""What both front ends call. Every function blocks."""
