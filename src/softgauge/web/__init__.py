"""The workbench: pages and their routes, on the same functions as the command line."""
