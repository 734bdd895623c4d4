"""Proving that two pipelines give the same ids for every text, or finding a text on which not.

A proof goes part by part, and each part that is not shown to act alike is an `Obstacle`.

    understood   every class and field is one that these rules were written for
    matching     added tokens are found in the same places
    steps        the text is rewritten in the same way
    splits       and cut alike, or differently only where no merge could cross
    models       every word gets the same ids; `bpe` and `merge_order` show it for BPE
    verdict      the same ids are added around them; and the obstacles' texts are tried
"""
