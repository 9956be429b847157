package Garden "A package as a folder"
  import Modelica.Units.SI;
  constant Real leak = 0.5;
end Garden;
