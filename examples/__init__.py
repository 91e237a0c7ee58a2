"""The files of the manual, which `ibnumba examples` copies out of the package."""
