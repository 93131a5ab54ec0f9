"""GoogleSQL as text. Pure: text in, values out."""
