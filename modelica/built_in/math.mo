package math "As in the QSS Solver's dialect. Random numbers follow the run's seed."
  impure function rand "Uniform between 0 and x"
    input Real x;
    output Real y = x * unitRandom();
  end rand;
  impure function random = rand;
  impure function uniform
    input Real a, b;
    output Real y = a + (b - a) * unitRandom();
  end uniform;
  impure function exponential
    input Real mean;
    output Real y = -mean * log(1 - unitRandom());
  end exponential;
  impure function normal
    input Real sigma;
    output Real y = sigma * sqrt(-2 * log(1 - unitRandom())) * cos(2 * Modelica.Constants.pi * unitRandom());
  end normal;
  function fabs
    input Real x;
    output Real y = abs(x);
  end fabs;
  function pow
    input Real a, b;
    output Real y = a ^ b;
  end pow;
  function root
    input Real a, b;
    output Real y = a ^ (1 / b);
  end root;
  impure function unitRandom
    output Real y;
  external "builtin" y = draw();
  end unitRandom;
end math;
