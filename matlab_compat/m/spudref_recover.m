function [A, X, info] = spudref_recover(Y, varargin)
%SPUDREF_RECOVER Find a dictionary A and a sparse X with Y = A*X + offset.
%   [A, X, INFO] = SPUDREF_RECOVER(Y) takes an n-by-p matrix with one sample in
%   each column: double, single, integer or logical, full, sparse or gpuArray.
%   The columns of A have unit length, and X is full, with exact zeros unless
%   INFO.reason says that it has none.
%
%   INFO.status is 'exact', 'approximate' (the data are noisy: see
%   INFO.error_estimate) or 'unresolved', and INFO.reason says why.
%   INFO.verified marks the atoms that passed verification, INFO.reproducible
%   those to keep from an unresolved recording such as an EEG, and
%   INFO.atom_errors estimates each one's error. INFO.offset is a column, which
%   is zero unless Y has an offset or was centred: Y is A*X + INFO.offset.
%
%   [...] = SPUDREF_RECOVER(Y, NAME, VALUE, ...) takes these options:
%     'Method'        'auto' (the default), or the slides' 'sc', 'dc' or 'proj'
%     'Atoms'         the number of atoms; by default it is found from the data
%     'Seed'          the seed of the random choices (default 0)
%     'TimeLimit'     seconds after which to stop searching
%     'Exhaustive'    true to solve every linear program of 'sc', 'dc' or 'proj'
%     'Precondition'  true to whiten Y first in 'sc', 'dc' or 'proj'
%     'AllPairs'      true to use every pair of columns in 'dc'
%     'Device'        a PyTorch device such as 'cuda'
%     'Python'        the Python executable that has spudref installed. It is
%                     found unaided, or taken from the variable SPUDREF_PYTHON
%                     of the environment.
%
%   An unresolved problem gives the warning spudref:unresolved. The errors are
%   spudref:badInput, spudref:notFound (no Python with spudref) and
%   spudref:failed.
%
%   Example:
%     X0 = randn(10, 200) .* (rand(10, 200) < 0.2);
%     [A, X, info] = spudref_recover(randn(10) * X0, 'Method', 'proj');
%
%   See also SPUDREF_ENCODE, SPUDREF_COMPARE, ER_SPUD_SC, ER_SPUD_DC, ER_SPUD_PROJ.

if nargin < 1
    error('spudref:badInput', 'Give a matrix with one sample in each column: spudref_recover(Y).');
end
inputs.problem.Y = host_matrix(Y, 'Y');
[flags, python] = command_flags(varargin, 1, {
    'Method',       '--method',       'a name'
    'Atoms',        '--atoms',        'a number'
    'Seed',         '--seed',         'a number'
    'TimeLimit',    '--time-limit',   'a number'
    'Exhaustive',   '--exhaustive',   'true or false'
    'Precondition', '--precondition', 'true or false'
    'AllPairs',     '--all-pairs',    'true or false'
    'Device',       '--device',       'a name'});
answer = call_spudref([{'recover'}, flags], python, inputs);
A = answer.A;
X = answer.X;
info = answer.info;
if strcmp(info.status, 'unresolved')
    warning('spudref:unresolved', 'Unresolved: %s', info.reason);
end
end
