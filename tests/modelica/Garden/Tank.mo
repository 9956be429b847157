within Garden;
model Tank
  SI.Height level(start = 1);
equation
  der(level) = -leak * level;
end Tank;
