
package 'tables' "The standard tables, for flatten/tables.c"
  // The abscissae x[1:n] bound the segments 1 to n - 1. Segment 0 lies before them and n after them.
  // A degree is 0, 1 or 3, and an order is that of the derivative that is asked for.

  // ---- Slopes of cubic Hermite splines, found once ----

  function secants "With two more at each end, by linear extrapolation: d[i + 2] is that of segment i"
    input Real x[:], y[:];
    output Real d[size(x, 1) + 3] = zeros(size(x, 1) + 3);
  protected
    Integer n = size(x, 1);
  algorithm
    for i in 1:n - 1 loop
      d[i + 2] := (y[i + 1] - y[i]) / (x[i + 1] - x[i]);
    end for;
    if n > 2 then
      d[1] := 3 * d[3] - 2 * d[4];
      d[2] := 2 * d[3] - d[4];
      d[n + 2] := 2 * d[n + 1] - d[n];
      d[n + 3] := 3 * d[n + 1] - 2 * d[n];
    elseif n == 2 then
      d := fill(d[3], 5);
    end if;
  end secants;

  // Akima, J. ACM 17 (1970): the secant on each side of a point weighs as much as those on the other
  // side differ. The modified form adds half their sum, which keeps a plateau flat.
  function shares "Of the secant to the right of each point"
    input Real d[:];
    input Boolean isModified;
    output Real a[size(d, 1) - 3];
  protected
    Real w[size(d, 1) - 1];
  algorithm
    for i in 1:size(w, 1) loop
      w[i] := abs(d[i + 1] - d[i]) + (if isModified then abs(d[i + 1] + d[i]) / 2 else 0);
    end for;
    for i in 1:size(a, 1) loop
      a[i] := if w[i] + w[i + 2] > 0 then w[i] / (w[i] + w[i + 2]) else 0.5;
    end for;
  end shares;

  function akima
    input Real x[:], y[:];
    input Boolean isModified;
    output Real s[size(x, 1)];
  protected
    Real d[:] = secants(x, y), a[:] = shares(d, isModified);
  algorithm
    for i in 1:size(x, 1) loop
      s[i] := (1 - a[i]) * d[i + 1] + a[i] * d[i + 2];
    end for;
  end akima;

  // Zero at an extremum. Elsewhere a weighted harmonic mean of the secants (Fritsch and Butland, SIAM
  // J. Sci. Stat. Comput. 5, 1984), or the slope of the parabola through three points, limited to
  // twice each secant (Steffen, Astron. Astrophys. 239, 1990). The ends have their secants.
  function monotone
    input Real x[:], y[:];
    input Boolean isSteffen;
    output Real s[size(x, 1)];
  protected
    Integer n = size(x, 1);
    Real d[:] = secants(x, y);
    Real g, h, p, q "The widths and the secants, to the left and right";
  algorithm
    s[1] := d[3];
    s[n] := d[n + 1];
    for i in 2:n - 1 loop
      g := x[i] - x[i - 1];
      h := x[i + 1] - x[i];
      p := d[i + 1];
      q := d[i + 2];
      s[i] := if p * q <= 0 then 0
              elseif isSteffen then sign(p) * min(abs(p * h + q * g) / (g + h), 2 * min(abs(p), abs(q)))
              else 3 * (g + h) / ((g + 2 * h) / p + (h + 2 * g) / q);
    end for;
  end monotone;

  // Akima, Commun. ACM 17 (1974): the slopes along each axis are those of the curves, and the cross
  // derivative is the mean of the four mixed secants around a point, with the same weights.
  function akimaSurface
    input Real x[:], y[:], z[:, :];
    output Real zx[size(x, 1), size(y, 1)], zy[size(x, 1), size(y, 1)], zxy[size(x, 1), size(y, 1)];
  protected
    Integer m = size(x, 1), n = size(y, 1);
    Real dx[m + 3, n], dy[m, n + 3], dxy[m + 3, n + 3], a[m, n], b[m, n];
  algorithm
    for j in 1:n loop
      dx[:, j] := secants(x, z[:, j]);
      a[:, j] := shares(dx[:, j], false);
    end for;
    for i in 1:m loop
      dy[i, :] := secants(y, z[i, :]);
      b[i, :] := shares(dy[i, :], false);
    end for;
    for j in 1:n + 3 loop
      dxy[:, j] := secants(x, dy[:, j]);
    end for;
    for i in 1:m, j in 1:n loop
      zx[i, j] := (1 - a[i, j]) * dx[i + 1, j] + a[i, j] * dx[i + 2, j];
      zy[i, j] := (1 - b[i, j]) * dy[i, j + 1] + b[i, j] * dy[i, j + 2];
      zxy[i, j] := (1 - a[i, j]) * ((1 - b[i, j]) * dxy[i + 1, j + 1] + b[i, j] * dxy[i + 1, j + 2])
                   + a[i, j] * ((1 - b[i, j]) * dxy[i + 2, j + 1] + b[i, j] * dxy[i + 2, j + 2]);
    end for;
  end akimaSurface;

  // ---- One axis ----

  function segmentOf "How many abscissae are at most u, by bisection"
    input Real x[:], u;
    output Integer low = 0;
  protected
    Integer high = size(x, 1), middle;
  algorithm
    while low < high loop
      middle := integer((low + high + 1) / 2);
      if x[middle] <= u then
        low := middle;
      else
        high := middle - 1;
      end if;
    end while;
  end segmentOf;

  record Place
    Integer left, right "The two points that count";
    Integer side "-1 before the table, 0 within it, and 1 after it";
    Real width, offset "The second from the left point";
  end Place;

  function placeIn
    input Real x[:], u;
    input Integer segment;
    output Place p;
  protected
    Integer n = size(x, 1);
    Real origin;
  algorithm
    p.left := max(1, min(segment, n - 1));
    p.right := min(p.left + 1, n);
    p.side := segment - p.left;
    origin := x[p.left];
    p.width := x[p.right] - origin;
    p.offset := u - origin;
  end placeIn;

  function placeOf "The last abscissa is still within the table"
    input Real x[:], u;
    input Boolean isPeriodic;
    output Place p;
  protected
    Integer n = size(x, 1), segment;
    Real period = x[n] - x[1], v = u;
  algorithm
    if isPeriodic and n > 1 then
      if u > x[n] then
        v := u + period * floor((x[n] - u) / period);
      elseif u < x[1] then
        v := u - period * floor((u - x[1]) / period);
      end if;
      segment := max(1, min(segmentOf(x, v), n - 1));
    else
      segment := if v > x[n] then n else min(segmentOf(x, v), n - 1);
    end if;
    p := placeIn(x, v, segment);
  end placeOf;

  function line
    input Real v, y, slope;
    input Integer order;
    output Real result = if order == 0 then y + slope * v elseif order == 1 then slope else 0;
  end line;

  function cubic "With the values y0 and y0 + h d, and the slopes s0 and s1, at v = 0 and h"
    input Real v, h, y0, d, s0, s1;
    input Integer order;
    output Real y;
  protected
    Real c2 = (3 * d - 2 * s0 - s1) / h, c3 = (s0 + s1 - 2 * d) / (h * h);
  algorithm
    y := if order == 0 then y0 + v * (s0 + v * (c2 + v * c3))
         elseif order == 1 then s0 + v * (2 * c2 + 3 * v * c3) else 2 * c2 + 6 * v * c3;
  end cubic;

  function along "Between or beyond two points, of which a spline has the slopes too"
    input Place p;
    input Real y0, y1, s0, s1;
    input Integer degree;
    input Boolean holds;
    input Integer order;
    output Real y;
  protected
    Real d = if p.width > 0 then (y1 - y0) / p.width else 0;
  algorithm
    if p.side < 0 then
      y := line(p.offset, y0, if holds then 0 elseif degree == 3 then s0 else d, order);
    elseif p.side > 0 or p.width <= 0 then
      y := line(p.offset - p.width, y1, if holds then 0 elseif degree == 3 then s1 else d, order);
    elseif degree == 0 then
      y := line(0, if p.offset < p.width then y0 else y1, 0, order);
    elseif degree == 1 then
      y := line(p.offset, y0, d, order);
    else
      y := cubic(p.offset, p.width, y0, d, s0, s1, order);
    end if;
  end along;

  function curveAt
    input Place p;
    input Real y[:], s[:];
    input Integer degree;
    input Boolean holds;
    input Integer order;
    output Real result = along(p, y[p.left], y[p.right], if degree == 3 then s[p.left] else 0,
                               if degree == 3 then s[p.right] else 0, degree, holds, order);
  end curveAt;

  // ---- Curves and surfaces ----

  function curve
    input Real x[:], y[:], s[:];
    input Integer degree;
    input Boolean holds, isPeriodic;
    input Real u;
    input Integer order;
    output Real result = curveAt(placeOf(x, u, isPeriodic), y, s, degree, holds, order);
  end curve;

  function surface "A tensor product. Beyond its edges a constant surface goes on as a bilinear one"
    input Real x[:], y[:], z[:, :], zx[:, :], zy[:, :], zxy[:, :];
    input Integer degree;
    input Boolean holds, isPeriodic;
    input Real u, v;
    input Integer uOrder, vOrder;
    output Real result;
  protected
    Place p = placeOf(x, u, isPeriodic), q = placeOf(y, v, isPeriodic);
    Integer i, kind = degree;
    Real values[2] = {0, 0}, slopes[2] = {0, 0};
  algorithm
    if degree == 0 and not holds and ((p.side <> 0 and p.width > 0) or (q.side <> 0 and q.width > 0)) then
      kind := 1;
    end if;
    for k in 1:2 loop
      i := if k == 1 then p.left else p.right;
      if degree == 3 then
        values[k] := along(q, z[i, q.left], z[i, q.right], zy[i, q.left], zy[i, q.right], 3, holds, vOrder);
        slopes[k] := along(q, zx[i, q.left], zx[i, q.right], zxy[i, q.left], zxy[i, q.right], 3, holds, vOrder);
      else
        values[k] := along(q, z[i, q.left], z[i, q.right], 0, 0, kind, holds, vOrder);
      end if;
    end for;
    result := along(p, values[1], values[2], slopes[1], slopes[2], kind, holds, uOrder);
  end surface;

  // ---- Tables of time ----
  // The time of the next event tells which side of a jump holds, so nothing else need be kept. The
  // table's own times are the model's less `shift`, and less whole periods.

  function slack "Times this close are one: a few hundred times the round-off of shifting and scaling"
    input Real t, shift;
    output Real width = 1e-13 * max(abs(t), abs(shift)) + 1e-300;
  end slack;

  // A run counts from its start, so an event near zero comes early by the round-off of a start that
  // lies far back. It must still count as passed, or it would be the next one for ever.
  function atLatest
    input Real t, now "The time, in the table's unit and in the model's";
    input Real distanceOfStart;
    output Real result = if abs(now) > 0 and abs(now) < distanceOfStart
                         then t + 1e-15 * distanceOfStart * abs(t / now) else t;
  end atLatest;

  function lag "How far the table's own time is behind the model's, at the instant t"
    input Real first, last, shift;
    input Boolean isPeriodic;
    input Real t;
    output Real result = if isPeriodic then shift + (last - first) * floor((t - shift - first) / (last - first))
                         else shift;
  end lag;

  function nextEvent
    input Real x[:], start, shift;
    input Boolean isPeriodic;
    input Integer events "1 at all points, 2 at jumps and at the ends, 3 at the ends";
    input Real never, t;
    output Real next;
  protected
    Integer n = size(x, 1), i;
    Real after = t + slack(t, if isPeriodic then abs(shift) + abs(x[1]) else shift);
    Real behind = lag(x[1], x[n], shift, isPeriodic and n > 1, after);
  algorithm
    i := segmentOf(x, after - behind) + 1;
    if isPeriodic and n > 1 then
      i := max(2, min(i, n));
    end if;
    if events == 3 then
      i := if i > 1 and i < n then n else i;
    elseif events == 2 then
      while i > 1 and i < n and x[i + 1] - x[i] > 1e-10 * abs(x[i]) loop
        i := i + 1;
      end while;
    end if;
    next := if after < start then start elseif i > n or n == 1 then never else x[i] + behind;
  end nextEvent;

  function segmentBefore "The one that ends at the event `next`"
    input Real x[:], shift;
    input Boolean isPeriodic;
    input Real never, next;
    output Integer segment;
    output Real behind;
  protected
    Integer n = size(x, 1);
    Real before = next - slack(next, if isPeriodic then abs(shift) + abs(x[1]) else shift);
  algorithm
    behind := lag(x[1], x[n], shift, isPeriodic and n > 1, before);
    segment := if next >= never then n else segmentOf(x, before - behind);
    if isPeriodic and n > 1 then
      segment := max(1, min(segment, n - 1));
    end if;
  end segmentBefore;

  function lineBefore "What holds until `next`, if every point is an event and the degree is below 3"
    input Real x[:], y[:];
    input Integer degree;
    input Boolean holds, isPeriodic;
    input Real start, shift, never, next;
    output Real origin = 0, value = 0, slope = 0;
  protected
    Integer segment;
    Real behind, u;
    Place p;
  algorithm
    if next > start then
      (segment, behind) := segmentBefore(x, shift, isPeriodic, never, next);
      u := x[max(segment, 1)];
      p := placeIn(x, u, segment);
      origin := u + behind;
      value := curveAt(p, y, y, degree, holds, 0);
      slope := curveAt(p, y, y, degree, holds, 1);
    end if;
  end lineBefore;

  function curveBefore "The same for any table, at the time t"
    input Real x[:], y[:], s[:];
    input Integer degree;
    input Boolean holds, isPeriodic;
    input Real start, shift, never, next, t;
    input Integer order;
    output Real result = 0;
  protected
    Integer segment;
    Real behind;
  algorithm
    if next > start then
      (segment, behind) := segmentBefore(x, shift, isPeriodic, never, next);
      if segment > 0 and segment < size(x, 1) then
        segment := max(1, min(segmentOf(x, t + slack(t, shift) - behind), segment));
      end if;
      result := curveAt(placeIn(x, t - behind, segment), y, s, degree, holds, order);
    end if;
  end curveBefore;
end 'tables';
