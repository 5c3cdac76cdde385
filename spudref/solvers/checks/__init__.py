"""The questions that a candidate must answer. They see only Y and the candidate.

A result is `exact` or `approximate` only if every finding passes. `exact` verifies exact zeros. For
a fit of the likelihood each of these files asks one question, and some offer a repair:

zeros         Is each row zero often enough, also where any other row is not?
needed        Does each atom save more than it costs?
mixtures      Would mixing two rows of X make them as sparse, or sparser?
complete      Does one more atom explain columns that it was not fitted to?
noise         Is the noise of different rows as unrelated as the model says?
unique        Is no other fit better, and does a doubtful one recur from another start?
reproducible  Does half of the data give the same atoms?
linear        Does the residual depend on X?

`fits` puts a fit through them, in that order, and `score` compares two fits. `unmixed` asks the
same of rows with no zeros, and `shapes` says what kind those are. `outliers` lists the columns
that a passing model leaves out.
"""
