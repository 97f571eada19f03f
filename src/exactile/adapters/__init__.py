"""The methods of `.ex`, in a package for each host, and what those share. It imports no host itself."""
