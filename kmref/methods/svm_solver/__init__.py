"""Solve the SVM's dual in a = yα: maximise y·a − ½aᵀKa, with Σa = 0 and 0 ≤ yᵢaᵢ ≤ C.

SMO finds roughly which coefficients lie at a bound. Linear solves for the others then finish
exactly, where SMO would crawl: by exchanges, which are quick, or else by Newton steps, which are
sure. Start reading at `solve`.
"""
