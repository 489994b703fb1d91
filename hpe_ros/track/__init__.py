"""Who is who, and how they move: prediction, association and filtering."""
