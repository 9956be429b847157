// What the language predefines, as far as it can be written in the language.

type StateSelect = enumeration(never, avoid, default, prefer, always);
type AssertionLevel = enumeration(warning, error);

function identity
  input Integer n;
  output Integer matrix[n, n] =
    if n == 0 then fill(0, 0, 0) else {if i == j then 1 else 0 for j in 1:n, i in 1:n};
end identity;

function diagonal
  input Real v[:];
  output Real matrix[:, :] = {if i == j then v[i] else 0 for j in 1:size(v, 1), i in 1:size(v, 1)};
end diagonal;

function linspace
  input Real x1, x2;
  input Integer n;
  output Real points[n] = {x1 + (x2 - x1) * (i - 1) / (n - 1) for i in 1:n};
end linspace;

function outerProduct
  input Real x[:], y[:];
  output Real products[:, :] = matrix(x) * transpose(matrix(y));
end outerProduct;

function symmetric
  input Real A[:, size(A, 1)];
  output Real matrix[:, :] = {A[min(i, j), max(i, j)] for j in 1:size(A, 1), i in 1:size(A, 1)};
end symmetric;

function cross
  input Real x[3], y[3];
  output Real z[3] = skew(x) * y;
end cross;

function skew
  input Real x[3];
  output Real matrix[3, 3] = [0, -x[3], x[2]; x[3], 0, -x[1]; -x[2], x[1], 0];
end skew;

function semiLinear
  input Real x, positiveSlope, negativeSlope;
  output Real y = max(x, 0) * positiveSlope + min(x, 0) * negativeSlope;
end semiLinear;
