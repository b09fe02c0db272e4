# Fits the weights of the estimate tokenizer. The pins decide the fitting text, so a new version changes the weights.
.PHONY: estimate-weights

estimate-weights: .tools/estimate/.installed $(VOCABULARIES)
	$(WITH_VOCABULARIES) PYTHONHASHSEED=0 OPENBLAS_NUM_THREADS=1 .tools/estimate/bin/python -m scripts.fit_estimate $(DATA)

# Django and Sphinx are only read as text, so their dependencies are left out.
.tools/estimate/.installed: scripts/estimate.mk | $(UV)
	$(UV) venv --quiet --clear --python $(BIN)/python $(@D)
	$(UV) pip install --quiet --python $(@D) \
		numpy==2.4.6 scipy==1.17.1 tiktoken==0.14.0 babel==2.19.0 emoji==2.16.0 faker==40.83.0
	$(UV) pip install --quiet --python $(@D) --no-deps django==5.2.20 sphinx==9.0.4
	@touch $@
