"""What is measured of a trained model: its accuracy, its effects and its explanations."""
