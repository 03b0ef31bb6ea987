"""Estimates the time of array work on a card that need not be here. It loads no GPU library."""
