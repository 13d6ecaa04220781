"""The lists and labels of public benchmarks."""
