"""Trains a small network on MNIST over the workers in TF_CONFIG, and logs its accuracy.

From this folder:

    muster run --nodes 2 --tensorflow --input mnist=../mnist -- python train.py
"""

import argparse
import gzip
from pathlib import Path
from typing import Any

import tensorflow as tf

import muster

BATCH = 100  # Over all workers together.


def read_digits(folder: Path, part: str) -> tuple[Any, Any]:
    """The images, as rows of values from 0 to 1, and their labels."""

    def read(name: str, header_bytes: int) -> Any:
        data = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return tf.io.decode_raw(data[header_bytes:], tf.uint8)

    images = tf.reshape(tf.cast(read("images-idx3", 16), tf.float32) / 255, [-1, 28 * 28])
    return images, tf.cast(read("labels-idx1", 8), tf.int64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("mnist"))
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()

    # It reads TF_CONFIG, and must come before any other use of TensorFlow.
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    tf.keras.utils.set_random_seed(0)
    with strategy.scope():
        layers = tf.keras.layers
        model = tf.keras.Sequential(
            [layers.Input((28 * 28,)), layers.Dense(128, activation="relu"), layers.Dense(10)]
        )
        optimizer = tf.keras.optimizers.Adam(0.003)

    def step(images: Any, labels: Any) -> None:
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(images))
            loss = tf.nn.compute_average_loss(losses, global_batch_size=BATCH)
        weights = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))

    train_step = tf.function(lambda batch: strategy.run(step, args=batch))
    digits = tf.data.Dataset.from_tensor_slices(read_digits(arguments.data, "train"))
    batches = strategy.experimental_distribute_dataset(digits.shuffle(10_000, seed=0).batch(BATCH))
    test_images, test_labels = read_digits(arguments.data, "t10k")

    for epoch in range(1, arguments.epochs + 1):
        for batch in batches:
            train_step(batch)
        right = tf.argmax(model(test_images), axis=1) == test_labels
        accuracy = float(tf.reduce_mean(tf.cast(right, tf.float32)))
        print(f"epoch {epoch} on {strategy.num_replicas_in_sync} replicas: accuracy {accuracy:.3f}")
        if not strategy.cluster_resolver.task_id:
            muster.log(step=epoch, accuracy=accuracy)


if __name__ == "__main__":
    main()
