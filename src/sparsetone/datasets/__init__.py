"""Reading paths and labels from tables, folders and published datasets. No audio is decoded."""
