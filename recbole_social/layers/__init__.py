"""The papers' equations and the losses, as plain torch modules."""
