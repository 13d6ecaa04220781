"""The files of annotation tools: BORIS, ELAN and Label Studio."""
