location: EU
