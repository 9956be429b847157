model spiking "Leaky neurons, each of which hears K others that are scattered over the network"
  function source
    input Integer i, k, N;
    output Integer j = 1 + mod(integer(1e6 * abs(sin(12.9898 * i + 78.233 * k))), N);
  end source;
  constant Integer N = 1000, K = 10;
  parameter Real drive[N] = {1.15 + 0.1 * sin(3.7 * i) for i in 1:N};
  parameter Real weight[K] = {if k <= 0.8 * K then 0.05 else -0.2 for k in 1:K};
  Real v[N](start = {0.5 + 0.45 * sin(7.1 * i) for i in 1:N});
  Real trace[N](each start = 0) "of each neuron's spikes";
  Real seen = trace[1];
equation
  for i in 1:N loop
    der(v[i]) = (drive[i] - v[i] + sum(weight[k] * trace[source(i, k, N)] for k in 1:K)) / 20;
    der(trace[i]) = -trace[i] / 5;
    when v[i] > 1 then
      reinit(v[i], 0);
      reinit(trace[i], pre(trace[i]) + 1);
    end when;
  end for;
  annotation(experiment(StopTime = 200));
end spiking;
