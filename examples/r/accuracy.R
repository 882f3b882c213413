# Tells two species of iris apart by logistic regression, and reports to Muster. From this folder:
#
#   muster run -- Rscript accuracy.R
#
# It needs no package: an event is a line of JSON, appended to a file.

report <- function(format, ...) {
  # Outside a job the variable is empty, and the line is printed.
  cat(sprintf(format, ...), "\n", sep = "", file = Sys.getenv("MUSTER_EVENTS"), append = TRUE)
}

flowers <- subset(iris, Species != "setosa")
held_out <- seq_len(nrow(flowers)) %% 3 == 0
formula <- Species == "virginica" ~ Petal.Length + Sepal.Length

model <- glm(formula, binomial, flowers[!held_out, ])
guesses <- predict(model, flowers[held_out, ], type = "response") > 0.5
accuracy <- mean(guesses == (flowers$Species[held_out] == "virginica"))

report('{"params": {"training_flowers": %d}}', sum(!held_out))
report('{"metrics": {"accuracy": %.4f}}', accuracy)
saveRDS(model, file.path(Sys.getenv("MUSTER_OUTPUT_DIR", tempdir()), "model.rds"))
