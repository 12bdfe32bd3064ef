"""The built-in tasks and their tests. They import only what a user's task file may."""
