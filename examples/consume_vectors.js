// Judge an RBF Gram matrix against exported vectors, with a JSON parser and one comparison.
//
//     kmref vectors --kernel rbf --out rbf.json && node examples/consume_vectors.js rbf.json

function gram({ kernel, X, Z }) {
  const distance = (x, z) => Math.hypot(...x.map((_, k) => (x[k] - z[k]) / kernel.lengthscale));
  return X.map((x) => Z.map((z) => Math.exp(-(distance(x, z) ** 2) / 2)));
}

const dtype = "float64";
const file = JSON.parse(require("node:fs").readFileSync(process.argv[2], "utf8"));
if (file.format !== "kmref-vectors" || file.version !== 1) throw new Error("not version 1");

const mine = file.vectors.filter(
  (v) => v.operation === "gram" && v.family === "rbf" && dtype in v.outputs.K.allowed,
);
const failed = mine.filter((v) => {
  const got = gram(v.arguments);
  const { true: K, allowed } = v.outputs.K;
  // Written as "every entry is within", so that a NaN fails.
  return !K.every((row, i) => row.every((k, j) => Math.abs(got[i][j] - k) <= allowed[dtype][i][j]));
});

for (const v of failed) console.log(`FAILED ${v.id}, which targets ${v.targets}`);
console.log(`${mine.length - failed.length} of ${mine.length} vectors passed`);
process.exitCode = failed.length || !mine.length ? 1 : 0;
