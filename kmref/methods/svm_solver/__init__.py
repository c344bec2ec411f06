"""Solve the SVM's dual in a = yα: maximise y·a − ½aᵀKa, with Σa = 0 and 0 ≤ yᵢaᵢ ≤ C.

SMO finds roughly which coefficients lie at a bound. Newton steps on the others then finish exactly,
where SMO would crawl. Only the rows of K whose coefficients move are ever computed.
"""
