// The RBF Gram matrix and its diagonal as a subject for kmref.
//
//     kmref check --kernel rbf -- node examples/rbf.js

function rbf({ lengthscale }, x, z) {
  let sum = 0;
  for (let k = 0; k < x.length; k++) sum += ((x[k] - z[k]) / (lengthscale[k] ?? lengthscale)) ** 2;
  return Math.exp(-sum / 2);
}

const operations = {
  gram: ({ kernel, X, Z = X }) => ({ K: X.map((x) => Z.map((z) => rbf(kernel, x, z))) }),
  diag: ({ kernel, X }) => ({ diagonal: X.map((x) => rbf(kernel, x, x)) }),
};

function answer(request) {
  if (!(request.operation in operations) || request.arguments.kernel.kind !== "RBF")
    return { unsupported: "only gram and diag, for RBF" };
  try {
    return { outputs: operations[request.operation](request.arguments) };
  } catch (error) {
    return { error: String(error) };
  }
}

console.log(JSON.stringify({ protocol: "kmref", version: 1, optional: ["Z"] }));
require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const request = JSON.parse(line);
    console.log(JSON.stringify({ id: request.id, ...answer(request) }));
  });
