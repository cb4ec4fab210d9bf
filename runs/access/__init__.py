"""Pages, the API and exports get a run only from here, already cut down to what the reader may see."""
