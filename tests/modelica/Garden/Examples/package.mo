within Garden;
package Examples
  extends Modelica.Icons.ExamplesPackage;
end Examples;
