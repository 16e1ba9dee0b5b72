"""`recif demo`: a sample project, and a scripted stand-in for the model."""
