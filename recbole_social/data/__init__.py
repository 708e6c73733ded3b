"""From users' files to atomic files, RecBole data sets and loaders."""
