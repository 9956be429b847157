within Garden.Examples;
model Pond
  Tank tank;
end Pond;
