"""SBERT similarity, the library of labelled tables, and the choice among its entries."""
