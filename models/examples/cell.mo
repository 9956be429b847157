model Cell "Grows on food by means of an enzyme, which it has to make"
  parameter Real growth(unit = "1/h") = 1.2;
  input Real food;
  Real volume(start = 1);
  Real enzyme(start = 0.2) "an amount";
  output Boolean ripe = volume > 2;
equation
  der(volume) = growth * enzyme * food / (0.5 + food);
  der(enzyme) = volume - 1.5 * enzyme;
end Cell;
