// The part of the standard library that is built in, with the units, bounds and constants of its
// version 4.1.0. Units.SI is in SI.mo.
package Modelica
  package Units
    package NonSI
      type Temperature_degC = Real(unit = "degC");
      type Temperature_degF = Real(unit = "degF");
      type Angle_deg = Real(unit = "deg");
      type AngularVelocity_rpm = Real(unit = "rev/min");
      type Velocity_kmh = Real(unit = "km/h");
      type Time_day = Real(unit = "d");
      type Time_hour = Real(unit = "h");
      type Time_minute = Real(unit = "min");
      type Volume_litre = Real(unit = "l");
      type ElectricCharge_Ah = Real(unit = "A.h");
      type Energy_Wh = Real(unit = "W.h");
      type Energy_kWh = Real(unit = "kW.h");
      type Pressure_bar = Real(unit = "bar");
      type Temperature_degRk = Real(unit = "degRk");
      type MassFlowRate_gps = Real(unit = "g/s");
      type Area_cm = Real(unit = "cm2");
      type PerArea_cm = Real(unit = "1/cm2");
      type Area_cmPerVoltageSecond = Real(unit = "cm2/(V.s)");
    end NonSI;

    package Conversions
      import Modelica.Constants.pi;
      function to_degC input Real u; output Real y = u - 273.15; end to_degC;
      function from_degC input Real u; output Real y = u + 273.15; end from_degC;
      function to_degF input Real u; output Real y = to_degC(u) * 1.8 + 32; end to_degF;
      function from_degF input Real u; output Real y = from_degC((u - 32) / 1.8); end from_degF;
      function to_deg input Real u; output Real y = 180 / pi * u; end to_deg;
      function from_deg input Real u; output Real y = pi / 180 * u; end from_deg;
      function to_rpm input Real u; output Real y = 30 / pi * u; end to_rpm;
      function from_rpm input Real u; output Real y = pi / 30 * u; end from_rpm;
      function to_kmh input Real u; output Real y = 3.6 * u; end to_kmh;
      function from_kmh input Real u; output Real y = u / 3.6; end from_kmh;
      function to_bar input Real u; output Real y = u / 1e5; end to_bar;
      function from_bar input Real u; output Real y = 1e5 * u; end from_bar;
      function to_degRk input Real u; output Real y = 1.8 * u; end to_degRk;
      function from_degRk input Real u; output Real y = u / 1.8; end from_degRk;
      function to_day input Real u; output Real y = u / 86400; end to_day;
      function from_day input Real u; output Real y = 86400 * u; end from_day;
      function to_hour input Real u; output Real y = u / 3600; end to_hour;
      function from_hour input Real u; output Real y = 3600 * u; end from_hour;
      function to_minute input Real u; output Real y = u / 60; end to_minute;
      function from_minute input Real u; output Real y = 60 * u; end from_minute;
      function to_litre input Real u; output Real y = 1000 * u; end to_litre;
      function from_litre input Real u; output Real y = u / 1000; end from_litre;
      function to_Ah input Real u; output Real y = u / 3600; end to_Ah;
      function from_Ah input Real u; output Real y = 3600 * u; end from_Ah;
      function to_Wh input Real u; output Real y = u / 3600; end to_Wh;
      function from_Wh input Real u; output Real y = 3600 * u; end from_Wh;
      function to_kWh input Real u; output Real y = u / 3.6e6; end to_kWh;
      function from_kWh input Real u; output Real y = 3.6e6 * u; end from_kWh;
      function to_gps input Real u; output Real y = 1000 * u; end to_gps;
      function from_gps input Real u; output Real y = u / 1000; end from_gps;
      function to_Hz input Real u; output Real y = u / (2 * pi); end to_Hz;
      function from_Hz input Real u; output Real y = 2 * pi * u; end from_Hz;
      function to_cm2 input Real u; output Real y = 1e4 * u; end to_cm2;
      function from_cm2 input Real u; output Real y = u / 1e4; end from_cm2;
      function to_unit1 input Real u; output Real y = u; end to_unit1;
    end Conversions;
  end Units;

  package SIunits
    extends Units.SI;
    package Conversions
      extends Units.Conversions;
      package NonSIunits = Units.NonSI;
    end Conversions;
  end SIunits;

  package Constants
    constant Real e(unit = "1") = exp(1), gamma(unit = "1") = 0.57721566490153286061;
    constant Real pi = 2 * asin(1);
    constant Real D2R(unit = "rad/deg") = pi / 180, R2D(unit = "deg/rad") = 180 / pi;
    constant Real eps = 2.220446049250313e-16;
    constant Real small = 2.2250738585072014e-308, inf = 1.7976931348623157e308;
    constant Integer Integer_inf = 2147483647;
    constant Real c(unit = "m/s") = 299792458, g_n(unit = "m/s2") = 9.80665;
    constant Real G(unit = "m3/(kg.s2)") = 6.67430e-11, q(unit = "C") = 1.602176634e-19;
    constant Real h(unit = "J.s") = 6.62607015e-34, k(unit = "J/K") = 1.380649e-23;
    constant Real N_A(unit = "1/mol") = 6.02214076e23;
    constant Real F(unit = "C/mol") = q * N_A, R(unit = "J/(mol.K)") = k * N_A;
    constant Real sigma(unit = "W/(m2.K4)") = 2 * pi ^ 5 * k ^ 4 / (15 * h ^ 3 * c ^ 2);
    constant Real mu_0(unit = "V.s/(A.m)") = 1.25663706212e-6, mue_0(unit = "H/m") = mu_0;
    constant Real epsilon_0(unit = "F/m") = 1 / (mu_0 * c * c);
    constant Real T_zero(unit = "degC") = -273.15;
  end Constants;

  package Math
    function sin input Real u; output Real y = .sin(u); end sin;
    function cos input Real u; output Real y = .cos(u); end cos;
    function tan input Real u; output Real y = .tan(u); end tan;
    function asin input Real u; output Real y = .asin(u); end asin;
    function acos input Real u; output Real y = .acos(u); end acos;
    function atan input Real u; output Real y = .atan(u); end atan;
    function atan2 input Real u1, u2; output Real y = .atan2(u1, u2); end atan2;
    function sinh input Real u; output Real y = .sinh(u); end sinh;
    function cosh input Real u; output Real y = .cosh(u); end cosh;
    function tanh input Real u; output Real y = .tanh(u); end tanh;
    function asinh
      input Real u;
      output Real y = if u < 0 then -log(sqrt(u * u + 1) - u) else log(sqrt(u * u + 1) + u);
    end asinh;
    function acosh input Real u; output Real y = log(u + sqrt(u * u - 1)); end acosh;
    function exp input Real u; output Real y = .exp(u); end exp;
    function log input Real u; output Real y = .log(u); end log;
    function log10 input Real u; output Real y = .log10(u); end log10;
    function atan3
      import Modelica.Constants.pi;
      input Real u1, u2, y0 = 0;
      output Real y = atan2(u1, u2) + 2 * pi * floor((y0 - atan2(u1, u2) + pi) / (2 * pi));
    end atan3;
    function isEqual
      input Real s1, s2, eps = 0;
      output Boolean result = abs(s1 - s2) <= eps;
    end isEqual;

    package Vectors
      function length input Real v[:]; output Real result = .sqrt(v * v); end length;
      function norm
        input Real v[:], p = 2;
        output Real result = if p == 2 then length(v) elseif p == 1 then sum(abs(v))
          elseif p >= Constants.inf then max(abs(v)) else sum(abs(v) .^ p) ^ (1 / p);
      end norm;
      function normalize
        input Real v[:], eps = 100 * Constants.eps;
        output Real result[size(v, 1)] = v / max(length(v), eps);
      end normalize;
      function reverse input Real v[:]; output Real result[:] = v[end:-1:1]; end reverse;
    end Vectors;

    package Matrices
      function trace
        input Real A[:, size(A, 1)];
        output Real result = sum(A[i, i] for i in 1:size(A, 1));
      end trace;
      function solve2
        input Real A[:, size(A, 1)], B[size(A, 1), :];
        output Real X[size(B, 1), size(B, 2)];
      protected
        Integer n = size(A, 1);
        Real U[n, :] = eliminate([A, B]);
      algorithm
        for i in n:-1:1 loop
          X[i, :] := (U[i, n + 1:end] - U[i, i + 1:n] * X[i + 1:n, :]) / U[i, i];
        end for;
      end solve2;
      function solve
        input Real A[:, size(A, 1)], b[size(A, 1)];
        output Real x[size(b, 1)] = vector(solve2(A, [b]));
      end solve;
      function inv
        input Real A[:, size(A, 1)];
        output Real invA[:, :] = solve2(A, identity(size(A, 1)));
      end inv;
      function det
        input Real A[:, size(A, 1)];
        output Real result;
      protected
        Real U[:, :] = eliminate(A);
      algorithm
        result := product(U[i, i] for i in 1:size(A, 1));
      end det;
    protected
      function eliminate "Gauss with pivoting. A swap negates a row, which keeps the determinant."
        input Real A[:, :];
        output Real U[size(A, 1), size(A, 2)] = A;
      algorithm
        for k in 1:size(A, 1) loop
          for i in k + 1:size(A, 1) loop
            if abs(U[i, k]) > abs(U[k, k]) then
              U[{k, i}, k:end] := {U[i, k:end], -U[k, k:end]};
            end if;
          end for;
          for i in k + 1:size(A, 1) loop
            U[i, k + 1:end] := U[i, k + 1:end]
              - (if U[k, k] == 0 then 0 else U[i, k] / U[k, k]) * U[k, k + 1:end];
          end for;
        end for;
      end eliminate;
    end Matrices;
  end Math;

  package Utilities
    package Streams
      impure function print
        input String string = "";
      external "C" ModelicaFormatMessage("%s\n", string)
        annotation(Include = "#include <ModelicaUtilities.h>");
      end print;
      function error input String string; algorithm assert(false, string); end error;
    end Streams;
  end Utilities;

  package Icons
    partial class Information end Information;
    partial class Contact end Contact;
    partial class ReleaseNotes end ReleaseNotes;
    partial class References end References;
    partial class ObsoleteModel end ObsoleteModel;
    partial class UnderConstruction end UnderConstruction;
    partial class RoundSensor end RoundSensor;
    partial class RectangularSensor end RectangularSensor;
    partial class RotationalSensor end RotationalSensor;
    partial class TranslationalSensor end TranslationalSensor;
    partial class MaterialProperty end MaterialProperty;
    partial model Example end Example;
    partial function Function end Function;
    partial record Record end Record;
    partial package Package end Package;
    partial package BasesPackage end BasesPackage;
    partial package ExamplesPackage end ExamplesPackage;
    partial package FunctionsPackage end FunctionsPackage;
    partial package IconsPackage end IconsPackage;
    partial package InterfacesPackage end InterfacesPackage;
    partial package InternalPackage end InternalPackage;
    partial package MaterialPropertiesPackage end MaterialPropertiesPackage;
    partial package RecordsPackage end RecordsPackage;
    partial package SensorsPackage end SensorsPackage;
    partial package SourcesPackage end SourcesPackage;
    partial package TypesPackage end TypesPackage;
    partial package UtilitiesPackage end UtilitiesPackage;
    partial package VariantsPackage end VariantsPackage;
    type TypeReal = Real;
    type TypeInteger = Integer;
    type TypeBoolean = Boolean;
    type TypeString = String;
  end Icons;

  package Blocks
    package Icons
      partial block Block end Block;
      partial block BooleanBlock end BooleanBlock;
      partial block DiscreteBlock end DiscreteBlock;
      partial block IntegerBlock end IntegerBlock;
    end Icons;

    package Interfaces
      connector RealInput = input Real;
      connector RealOutput = output Real;
      connector BooleanInput = input Boolean;
      connector BooleanOutput = output Boolean;
      connector IntegerInput = input Integer;
      connector IntegerOutput = output Integer;
      connector RealVectorInput = input Real;
      connector RealVectorOutput = output Real;
      connector BooleanVectorInput = input Boolean;
      connector IntegerVectorInput = input Integer;
      partial block SO RealOutput y; end SO;
      partial block SISO RealInput u; RealOutput y; end SISO;
      partial block SI2SO RealInput u1, u2; RealOutput y; end SI2SO;
    end Interfaces;
  end Blocks;

  package Electrical
    package Analog
      package Interfaces
        connector Pin
          Units.SI.ElectricPotential v;
          flow Units.SI.Current i;
        end Pin;
        connector PositivePin = Pin;
        connector NegativePin = Pin;
        partial model TwoPin
          Units.SI.Voltage v = p.v - n.v;
          Pin p, n;
        end TwoPin;
        partial model OnePort
          extends TwoPin;
          Units.SI.Current i = p.i;
        equation
          0 = p.i + n.i;
        end OnePort;
      end Interfaces;
    end Analog;
  end Electrical;

  package Thermal
    package HeatTransfer
      package Interfaces
        connector HeatPort
          Units.SI.Temperature T;
          flow Units.SI.HeatFlowRate Q_flow;
        end HeatPort;
        connector HeatPort_a = HeatPort;
        connector HeatPort_b = HeatPort;
        connector HeatPorts_a = HeatPort;
        connector HeatPorts_b = HeatPort;
      end Interfaces;
    end HeatTransfer;
  end Thermal;

  package Mechanics
    package Translational
      package Interfaces
        connector Flange
          Units.SI.Position s;
          flow Units.SI.Force f;
        end Flange;
        connector Flange_a = Flange;
        connector Flange_b = Flange;
        connector Support = Flange;
      end Interfaces;
    end Translational;

    package Rotational
      package Interfaces
        connector Flange
          Units.SI.Angle phi;
          flow Units.SI.Torque tau;
        end Flange;
        connector Flange_a = Flange;
        connector Flange_b = Flange;
        connector Support = Flange;
      end Interfaces;
    end Rotational;
  end Mechanics;
end Modelica;
