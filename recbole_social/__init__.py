"""Social and multiplex graph recommenders for RecBole."""
