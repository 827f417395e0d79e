"""What a method and a model are, their files, and the three default heads."""
