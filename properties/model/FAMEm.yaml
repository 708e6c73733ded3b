# FAME with its weights as given.
extends: FAME
search_decades: 0
